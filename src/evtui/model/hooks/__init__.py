"""Hook invocations, from whatever was captured of them."""
