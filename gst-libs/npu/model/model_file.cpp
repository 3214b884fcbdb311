// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/model/model_file.h"

namespace npu {

ModelFile ModelFile::parse(const YamlValue& setting) {
  if (setting.is_text()) return {setting.text(), "", ""};
  setting.allow({"name", "url", "sha256"});
  const std::vector<std::string> names = setting.require("name").texts();
  if (names.empty()) setting.fail("expected a name");
  ModelFile file{names[0], "", "", {names.begin() + 1, names.end()}};
  if (const auto url = setting.find("url")) file.url = url->text();
  if (setting.find("sha256") || !file.url.empty()) {
    const YamlValue sum = setting.require("sha256");
    file.sha256 = lower(sum.text());
    if (file.sha256.size() != 64 ||
        file.sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
      sum.fail("expected 64 hexadecimal digits");
    }
  }
  return file;
}

}  // namespace npu
