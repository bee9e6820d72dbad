"""What label noise costs, how much of it you have, and which training method copes best.

The public names are listed in __init__.pyi. Each loads on first use, so that importing the package
stays quick and never imports torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
