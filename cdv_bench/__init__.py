"""Coverage-driven verification of robot controllers that work next to people.

The public names are listed in `__init__.pyi`; everything else may change. Each loads on first use,
so importing the package loads no simulator and no ROS.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
