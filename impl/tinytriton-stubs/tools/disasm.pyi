from tinytriton.codegen.disassemble import *  # noqa: F403
