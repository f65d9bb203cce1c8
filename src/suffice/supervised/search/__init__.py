"""The search for a fixed subset: kernels that know only arrays."""
