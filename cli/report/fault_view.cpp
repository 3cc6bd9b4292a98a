#include "cli/report/fault_view.hpp"

namespace cuext {
namespace {

Json null_if_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json frame_json(const StackFrame& frame) {
  return {{"function", null_if_empty(frame.function)},
          {"file", null_if_empty(frame.file)},
          {"line", frame.file.empty() ? Json() : Json(frame.line)}};
}

}  // namespace

Json debug_json(const DebugReport& report) {
  Json faults = Json::array();
  for (const FaultReport& fault : report.faults) {
    Json row = {{"id", fault.id},
                {"what", fault.what},
                {"kernel", null_if_empty(fault.kernel)},
                {"call", null_if_empty(fault.call)},
                {"argument", null_if_empty(fault.tensor)},
                {"python", Json::array()},
                {"count", fault.count}};
    row.update(frame_json(fault.place));
    for (const StackFrame& frame : fault.python) row["python"].push_back(frame_json(frame));
    faults.push_back(row);
  }
  return {{"status", report.status}, {"sanitizer", null_if_empty(report.sanitizer)}, {"faults", faults}};
}

}  // namespace cuext
