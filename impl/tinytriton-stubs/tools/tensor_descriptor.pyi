from tinytriton.runtime.tensor_descriptor import *  # noqa: F403
