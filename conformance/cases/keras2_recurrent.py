"""Recurrent models that tf-keras saves. Each holds many traces, a CudnnRNN twin among them, so they have an archive of their own."""

from collections.abc import Iterator

from cases.keras2 import TF_KERAS
from keras_models import recurrent
from user_models import Export


def cases() -> Iterator[Export]:
    return recurrent(TF_KERAS)
