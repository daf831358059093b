"""The methods, and the interface for adding one."""

from crowlib.core.validation import StrictModel
from crowlib.methods.base import Domain, Method, Result, Task, Traits

__all__ = ["Domain", "Method", "Result", "StrictModel", "Task", "Traits"]
