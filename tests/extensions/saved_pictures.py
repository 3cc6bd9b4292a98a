"""Reading and scoring what the examples save, with none of their own code."""

import numpy as np
from PIL import Image


def read(path):
    with Image.open(path) as image:
        return np.array(image, dtype=float)


def psnr(one, other):
    return 10 * np.log10(255**2 / np.mean((one - other) ** 2))
