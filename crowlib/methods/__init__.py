"""The methods, and the interface for adding one."""

from crowlib.methods.base import Domain, Method, Result, Task, Traits
from crowlib.settings import Section

__all__ = ["Domain", "Method", "Result", "Section", "Task", "Traits"]
