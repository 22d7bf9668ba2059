cmake_minimum_required(VERSION 3.18)
project(boxcull_example CXX)

find_package(onnxruntime REQUIRED)
find_package(OpenCV REQUIRED COMPONENTS imgcodecs imgproc)
find_package(nlohmann_json REQUIRED)
# conda-forge keeps this header deeper than its CMake package says.
find_path(ORT_INCLUDE onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

add_executable(detect detect.cpp)
target_compile_features(detect PRIVATE cxx_std_17)
target_include_directories(detect PRIVATE ${ORT_INCLUDE})
target_link_libraries(detect PRIVATE onnxruntime::onnxruntime ${OpenCV_LIBS} nlohmann_json::nlohmann_json)
