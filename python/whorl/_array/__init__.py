"""Arrays of encrypted numbers that follow NumPy.

An `Array` holds a NumPy array of objects, one encrypted value for each item, so NumPy does the broadcasting,
slicing and reshaping. `numbers` and `curves` say what becomes of single items, and `functions` spreads that
over arrays. NumPy is imported only when the first array is made.
"""

from .array import Array
from .types import ArrayType, array
from .user_function import apply

__all__ = ["Array", "ArrayType", "apply", "array"]
