"""The kernels for a GPU. One launch serves a whole cohort."""
