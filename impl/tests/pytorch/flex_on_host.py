"""Trains one step of flex attention on the simulator, with the kernels that a GPU would get.

Inductor writes C++ for flex attention on the host, and has no setting for it. So this script has
a process of its own, in which the modules that choose do not recognise the host.
"""

import sys
from importlib.machinery import SourceFileLoader

import tinytriton

LENGTH, HEAD = 640, 64


def get_code(loader, name, original=SourceFileLoader.get_code):
    if not name.endswith((".attention.flex_attention", ".flex.flex_attention")):
        return original(loader, name)
    source = loader.get_source(name).replace('.type == "cpu"', '.type == "none"')
    return compile(source, loader.path, "exec")


def is_seen(batch, head, query, key):
    """Blocks that are whole, cut and skipped, so that the loops jump by different amounts."""
    return (query >= key) & ((query - key < 150) | (key // 128 == 1) | (key < 7))


def main():
    import torch
    from torch._inductor import choices, compile_fx, config, graph
    from torch._inductor.template_heuristics.triton import FlexBwDConfig, FlexConfig
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    config.compile_threads, config.cpp.vec_isa_ok = 1, False
    graph.should_assume_input_aligned = compile_fx.should_assume_input_aligned = lambda _: True
    forward, backward = FlexConfig(128, 64, 3, 8), FlexBwDConfig(64, 128, 128, 64, 3, 8)
    choices.InductorChoices.get_flex_attention_fwd_configs = lambda *_: [forward]
    choices.InductorChoices.get_flex_attention_bwd_configs = lambda *_: [backward]

    torch.manual_seed(0)
    leaves = [torch.randn(1, 1, LENGTH, HEAD).half().requires_grad_() for _ in range(3)]
    incoming, at, events = torch.randn(1, 1, LENGTH, HEAD), torch.arange(LENGTH), []
    blocks = create_block_mask(is_seen, None, None, LENGTH, LENGTH, "cpu")
    with tinytriton.configure(backend="simulator"), tinytriton.observe(events.append):
        out = torch.compile(flex_attention, backend="tinytriton")(*leaves, block_mask=blocks)
        got = [out, *torch.autograd.grad(out, leaves, incoming.half())]
    mask = is_seen(0, 0, at[:, None], at[None, :])
    out = torch.nn.functional.scaled_dot_product_attention(*(x.float() for x in leaves), mask)
    expected = [out, *torch.autograd.grad(out, leaves, incoming)]
    torch.testing.assert_close(got, expected, check_dtype=False, rtol=4e-3, atol=4e-3)
    for event in events:
        if isinstance(event, tinytriton.Launch) and event.kernel.name.startswith("triton_tem"):
            print(*(remark.optimisation for remark in event.kernel.remarks if remark.applied))


if __name__ == "__main__":
    assert "torch" not in sys.modules
    SourceFileLoader.get_code = get_code
    main()
