"""PINNs for growth laws. TensorFlow loads when a name in __init__.pyi is first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
