# The libraries that `make cpp` builds against.
channels: [conda-forge, nodefaults]
dependencies:
  - onnxruntime-cpp=1.24.*=*cpu*
  - libopencv=4.*=headless*
  - nlohmann_json
