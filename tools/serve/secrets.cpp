// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/secrets.h"

#include <glib.h>

#include <mutex>
#include <set>

#include "cli/report.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {
namespace {

struct KnownSecrets {
  std::mutex lock;  // Guards the set.
  std::set<std::string> values;

  /// Hiding a shorter value would garble messages. Within an address it is hidden anyway.
  void add(const std::string& value) {
    const std::scoped_lock held(lock);
    // The parser of launch lines quotes single words. An address or a path has only common ones.
    std::vector<std::string> forms =
        value.starts_with('/') || value.find("://") != std::string::npos
            ? std::vector<std::string>()
            : split(value, " \t!/@=,;()");
    forms.push_back(value);
    for (std::string& form : forms) {
      if (form.size() >= 4) values.insert(std::move(form));
    }
  }
};

KnownSecrets& known_secrets() {
  static KnownSecrets secrets;
  return secrets;
}

std::string look_up_secret(const YamlValue& value, const std::string& name) try {
  if (name.starts_with("file:")) {
    std::string text = read_text(name.substr(5), 4096);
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

}  // namespace

std::string with_secrets(const YamlValue& value) {
  std::string rest = value.text(), text;
  for (size_t start = 0; (start = rest.find("${")) != std::string::npos;) {
    const size_t end = rest.find('}', start);
    if (end == std::string::npos) value.fail("a ${ has no closing }");
    std::string secret = look_up_secret(value, rest.substr(start + 2, end - start - 2));
    text += rest.substr(0, start);
    rest.erase(0, end + 1);
    known_secrets().add(secret);
    if (is_in_credentials(text, rest)) {
      g_autofree char* escaped = g_uri_escape_string(secret.c_str(), nullptr, false);
      known_secrets().add(secret = escaped);
    }
    text += secret;
  }
  return text + rest;
}

std::string without_secrets(std::string text) {
  static GRegex* const passwords =
      g_regex_new("(?<=://)\\S*(?=@)|(?i)(?:pass(?:word|phrase)?|pwd?|token|key)=\\K[^&\\s]+",
                  G_REGEX_RAW, {}, nullptr);
  {
    const std::scoped_lock held(known_secrets().lock);
    // In this order, a secret comes before any other that it begins with.
    const std::set<std::string>& values = known_secrets().values;
    for (auto secret = values.rbegin(); secret != values.rend(); ++secret) {
      for (size_t at = 0; (at = text.find(*secret, at)) != std::string::npos; at += 3)
        text.replace(at, secret->size(), "***");
    }
  }
  g_autofree char* hidden =
      g_regex_replace_literal(passwords, text.c_str(), -1, 0, "***", {}, nullptr);
  return hidden;
}

void log_line(const std::string& subject, const std::string& news) {
  print_note(without_secrets(fmt::format("{}: {}", subject, news)));
}

}  // namespace npu
