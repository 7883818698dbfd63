"""Import this before TensorFlow, to make it quiet and to have it run its own kernels, not oneDNN's."""

import logging
import os
import warnings

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
logging.disable(logging.WARNING)
warnings.simplefilter("ignore", UserWarning)
