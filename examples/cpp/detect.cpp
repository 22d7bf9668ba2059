// Runs a model from `boxcull embed` on a photo, and prints one line of JSON for each detection.
#include <onnxruntime_cxx_api.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <sstream>

using Json = nlohmann::ordered_json;

cv::Mat read_rgb(const std::string& path) {
  cv::Mat pixels = cv::imread(path);  // Upright, by its EXIF tag.
  if (pixels.empty()) throw std::runtime_error("cannot read " + path + " as a picture");
  cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
  return pixels;
}

float read_threshold(const std::string& text) {
  std::istringstream stream(text);
  float value;
  if (stream >> value && stream.eof() && value >= 0 && value <= 1) return value;
  throw std::runtime_error("a threshold is a number from 0 to 1, such as 0.25, not " + text);
}

void detect(const std::vector<std::string>& arguments) {
  Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::Session session(environment, std::filesystem::path(arguments[0]).c_str(), {});
  Ort::AllocatorWithDefaultOptions allocator;
  if (session.GetInputNameAllocated(0, allocator).get() != std::string("image") ||
      session.GetOutputNameAllocated(0, allocator).get() != std::string("boxes")) {
    throw std::runtime_error("the model must take pixels and give boxes. Make one that does with: "
                             "boxcull embed model.onnx -o ready.onnx");
  }
  float score = 0.25f, iou = 0.45f;
  if (arguments.size() == 4) {
    if (session.GetInputCount() == 1) {
      throw std::runtime_error("this model's thresholds are fixed: embed with --threshold-inputs");
    }
    score = read_threshold(arguments[2]);
    iou = read_threshold(arguments[3]);
  }

  cv::Mat pixels = read_rgb(arguments[1]);
  const auto cpu = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const int64_t shape[] = {pixels.rows, pixels.cols, 3}, one[] = {1};
  const Ort::Value inputs[] = {
      Ort::Value::CreateTensor<uint8_t>(cpu, pixels.data, pixels.total() * 3, shape, 3),
      Ort::Value::CreateTensor<float>(cpu, &score, 1, one, 1),
      Ort::Value::CreateTensor<float>(cpu, &iou, 1, one, 1)};
  const char* input_names[] = {"image", "score_threshold", "iou_threshold"};
  const char* output_names[] = {"boxes", "scores", "class_ids"};
  const size_t input_count = session.GetInputCount() == 1 ? 1 : 3;
  const auto outputs = session.Run({}, input_names, inputs, input_count, output_names, 3);

  const auto listed = session.GetModelMetadata().LookupCustomMetadataMapAllocated("names", allocator);
  const Json names = listed ? Json::parse(listed.get()) : Json::array();
  for (size_t at = 0; at < outputs[1].GetTensorTypeAndShapeInfo().GetElementCount(); ++at) {
    const float* box = outputs[0].GetTensorData<float>() + 4 * at;
    const size_t id = outputs[2].GetTensorData<int32_t>()[at];
    const Json detection = {{"name", id < names.size() ? names[id] : Json(std::to_string(id))},
                            {"class_id", id},
                            {"score", outputs[1].GetTensorData<float>()[at]},
                            {"box", {box[0], box[1], box[2], box[3]}}};
    std::cout << detection.dump(-1, ' ', /*ensure_ascii=*/true) << '\n';
  }
}

int main(int count, char** arguments) try {
  if (count != 3 && count != 5) throw std::runtime_error("usage: detect MODEL PHOTO [SCORE IOU]");
  detect({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::cerr << "detect: " << error.what() << '\n';
  return 1;
}
