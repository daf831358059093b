"""The methods, and the interface for adding one."""

from crowlib.core.validation import StrictModel
from crowlib.methods.base import Domain, Method, Result, Task, Traits

Section = StrictModel  # Its name in version 0.1.

__all__ = ["Domain", "Method", "Result", "Section", "StrictModel", "Task", "Traits"]
