"""Loads git loop's probe, then steps aside for the sitecustomize that it hides."""

import os
import sys

if sys.version_info[:2] >= (3, 7):
    __import__("git_loop_probe")

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    pass
finally:
    sys.modules.setdefault("sitecustomize", _ours)
