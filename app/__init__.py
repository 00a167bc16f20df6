"""The HTTP service and its worker processes. It imports `fitline`, which never imports it."""

import os

# The core gives each processor core its own block of rows, and the server answers many requests at once, so threads
# inside BLAS would only compete with those. It reads these as it loads, which is after this and in workers too.
for _variable in "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS":
    os.environ.setdefault(_variable, "1")
