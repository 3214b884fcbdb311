// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/secrets.h"

#include <glib.h>

#include "cli/report.h"
#include "npu/base/file.h"
#include "npu/base/log.h"
#include "serve/working_folder.h"

namespace npu {
namespace {

std::string look_up_secret(const YamlValue& value, const std::string& name) try {
  if (name.starts_with("file:")) {
    std::string text = read_text(with_home(name.substr(5)), 4096);
    return text.erase(text.find_last_not_of('\n') + 1);
  }
  if (const char* found = g_getenv(name.c_str())) return found;
  throw Error("the environment variable {} is not set", name);
} catch (const Error& error) {
  value.fail(error.what());
}

bool is_in_credentials(const std::string& before, const std::string& after) {
  return g_regex_match_simple("://[^/@\\s]*$", before.c_str(), {}, {}) &&
         g_regex_match_simple("^(\\$\\{[^}]*\\}|[^/\\s])*@", after.c_str(), {}, {});
}

bool is_in_query_value(const std::string& before) {
  return g_regex_match_simple(R"(://\S*\?\S*=[^&\s]*\z)", before.c_str(), {}, {});
}

}  // namespace

std::string with_secrets(const YamlValue& value) {
  std::string rest = value.text(), text;
  for (size_t start = 0; (start = rest.find("${")) != std::string::npos;) {
    const size_t end = rest.find('}', start);
    if (end == std::string::npos) value.fail("a ${ has no closing }");
    std::string secret = look_up_secret(value, rest.substr(start + 2, end - start - 2));
    text += rest.substr(0, start);
    rest.erase(0, end + 1);
    note_secret(secret);
    if (const bool is_login = is_in_credentials(text, rest); is_login || is_in_query_value(text)) {
      // Some cameras do not decode their queries, so only what would split one is escaped there.
      const char* harmless = is_login ? nullptr : "!$'()*,/:=?@";
      g_autofree char* escaped = g_uri_escape_string(secret.c_str(), harmless, false);
      secret = escaped;
    }
    text += secret;
  }
  note_addresses(text + rest);
  return text + rest;
}

void log_line(const std::string& subject, const std::string& text) {
  print_note(fmt::format("{}: {}", subject, text));
}

}  // namespace npu
