"""A small rasterizer with the two classic faults: a buffer of pixels indexed by shape, and a fixed array of hits."""

import projects

KERNELS = """\
#include <cassert>
#include "capacity.h"

__global__ void render(const float* alphas, int shapes, float* image) {
  float hits[kMaxHits];
  int count = 0;
  for (int shape = 0; shape < shapes; ++shape) {
    assert(count < kMaxHits);  // assertion
    hits[count++] = alphas[shape];
  }
  float covered = 0;
  while (count > 0) covered += hits[--count] * (1 - covered);
  image[blockIdx.x * blockDim.x + threadIdx.x] = covered;
}

__global__ void backward(float* by_alpha, int shapes, float* by_pixel) {
  const int shape = blockIdx.x * blockDim.x + threadIdx.x;
  if (shape >= shapes) return;
  by_alpha[shape] = by_pixel[0];
}

void launch(bool forward, float* of_shapes, int shapes, float* of_pixels, int pixels) {
  if (forward) render<<<pixels / 32, 32>>>(of_shapes, shapes, of_pixels);
  if (!forward) backward<<<(shapes + 31) / 32, 32>>>(of_shapes, shapes, of_pixels);
}
"""

# Python's C API alone, which compiles in a second.
BINDING = """\
#include <Python.h>
void launch(bool forward, float* of_shapes, int shapes, float* of_pixels, int pixels);

static float* data(PyObject* tensor) {
  return static_cast<float*>(PyLong_AsVoidPtr(PyObject_CallMethod(tensor, "data_ptr", nullptr)));
}

template <bool kForward>
static PyObject* call(PyObject*, PyObject* arguments) {
  PyObject *shapes, *pixels;
  if (!PyArg_ParseTuple(arguments, "OO", &shapes, &pixels)) return nullptr;
  launch(kForward, data(shapes), PyObject_Length(shapes), data(pixels), PyObject_Length(pixels));
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"render", call<true>, METH_VARARGS}, {"backward", call<false>, METH_VARARGS}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_splatter", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__splatter() { return PyModule_Create(&definition); }
"""

TRAIN = """\
import sys, torch, _splatter
alphas, image = torch.full((int(sys.argv[2]),), 0.01, device="cuda"), torch.zeros(1024, device="cuda")
getattr(_splatter, sys.argv[1])(alphas, image)
print(image.sum().item())
"""


def project(folder):
    """`python train.py render|backward SHAPES` runs one kernel on 1024 pixels."""
    sources = {"src/binding.cpp": BINDING, "src/kernels.cu": KERNELS}
    setup = projects.setup_py(list(sources), "_splatter", name="splatter")
    others = {"src/capacity.h": "constexpr int kMaxHits = 256;\n", "train.py": TRAIN, "setup.py": setup}
    return projects.write(folder, {**sources, **others})


def update(folder):
    """Bring in a write that goes astray once there are more shapes than pixels."""
    line = "  by_alpha[shape] = by_pixel[0];\n"
    return projects.write(
        folder, {"src/kernels.cu": KERNELS.replace(line, line + "  by_pixel[shape] = 1;  // astray\n")}
    )
