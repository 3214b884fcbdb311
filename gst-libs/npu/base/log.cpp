// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/log.h"

#include <glib.h>

#include <atomic>
#include <mutex>
#include <set>

#include "npu/base/handle.h"
#include "npu/base/text.h"

namespace npu {
namespace {

constexpr size_t nowhere = std::string_view::npos;

std::atomic<LogSink> current_sink{nullptr};

struct NotedSecrets {
  std::mutex lock;  // Guards the set.
  /// In this order, a secret comes before any other that it begins with.
  std::set<std::string, std::greater<>> values;
};

NotedSecrets& noted_secrets() {
  static auto& secrets = *new NotedSecrets;  // Never destroyed, since threads may log at exit.
  return secrets;
}

/// Where the secrets are in what follows an address's ://. A password that is not escaped may hold
/// any character, so the two parts may overlap.
struct SecretParts {
  size_t user_end;  ///< The last @.
  size_t query;     ///< The first ?, or the = of a camera that takes its password in the path.

  explicit SecretParts(std::string_view rest) : user_end(nowhere), query(rest.find('?')) {
    if (rest.starts_with('/')) return;
    user_end = rest.rfind('@');
    query = std::min(query, rest.find('=', rest.find('/')));
  }
};

std::string hide_in_address(std::string_view rest) {
  const SecretParts parts(rest);
  const bool has_user = parts.user_end != nowhere;
  if (has_user && parts.query < parts.user_end) return "***";
  std::string shown(rest);
  if (parts.query != nowhere) shown.replace(parts.query + 1, nowhere, "***");
  if (has_user) shown.replace(0, parts.user_end, "***");
  return shown;
}

std::string hide_by_pattern(const std::string& text) {
  static GRegex* const pattern = g_regex_new(
      R"((?<=://)(\S*[^\s,.:;)'"])                   # An address, up to the punctuation after it.
         | (?<![\w.-])[\w.-]+:[^\s/@:]+(?=@\w)       # A login whose scheme was left out.
         | (?:\?[\w.-]+=|password=|user-(?:id|pw)=)\K\S+  # A query alone, or a property.
         | Authorization\W.*?(?:Basic|Digest|Bearer)\ \K.+)",
      static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_EXTENDED), {}, nullptr);
  const GRegexEvalCallback hide = [](const GMatchInfo* match, GString* result, void*) -> gboolean {
    const Handle<char, g_free> address(g_match_info_fetch(match, 1));
    g_string_append(result, address && *address ? hide_in_address(address.get()).c_str() : "***");
    return false;
  };
  const Handle<char, g_free> hidden(
      g_regex_replace_eval(pattern, text.data(), std::ssize(text), 0, {}, hide, nullptr, nullptr));
  return hidden ? hidden.get() : "***";
}

/// How many bytes at the start of `text` spell `secret`, or 0. A byte may be percent-encoded, or
/// follow backslashes.
size_t escaped_length_of(std::string_view text, std::string_view secret) {
  if (text.starts_with(secret)) return secret.size();
  size_t at = 0;
  for (const char byte : secret) {
    const std::string_view rest = text.substr(at);
    const size_t backslashes = byte == '\\' ? 0 : rest.find_first_not_of('\\');
    if (rest.size() >= 3 && rest[0] == '%' &&
        16 * g_ascii_xdigit_value(rest[1]) + g_ascii_xdigit_value(rest[2]) ==
            static_cast<unsigned char>(byte)) {
      at += 3;
    } else if (backslashes < rest.size() && rest[backslashes] == byte) {
      at += backslashes + 1;
    } else {
      return 0;
    }
  }
  return at;
}

std::string hide_noted(std::string_view text) {
  const std::scoped_lock held(noted_secrets().lock);
  std::string shown;
  while (!text.empty()) {
    size_t length = 0;
    for (const std::string& secret : noted_secrets().values) {
      if ((length = escaped_length_of(text, secret)) > 0) break;
    }
    shown += length > 0 ? "***" : text.substr(0, 1);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

void note_exactly(std::string_view secret) {
  if (secret.size() < 4) return;
  const std::string written(secret);
  const Handle<char, g_free> unescaped(g_uri_unescape_string(written.c_str(), nullptr));
  const std::scoped_lock held(noted_secrets().lock);
  noted_secrets().values.insert(written);
  if (unescaped) noted_secrets().values.insert(unescaped.get());
}

}  // namespace

void set_log_sink(LogSink sink) { current_sink = sink; }

void log(LogLevel level, std::string_view message) {
  if (const LogSink sink = current_sink) sink(level, without_secrets(message));
}

std::string without_secrets(std::string_view text) { return hide_by_pattern(hide_noted(text)); }

void note_secret(const std::string& secret) {
  note_exactly(secret);
  // The parser of launch lines quotes single words. An address or a path has only common ones.
  if (secret.starts_with('/') || secret.find("://") != nowhere) return;
  for (const std::string& word : split(secret, " \t!/@=,;()")) note_exactly(word);
}

void note_addresses(std::string_view text) {
  for (size_t scheme = text.find("://"); scheme != nowhere; scheme = text.find("://")) {
    text.remove_prefix(scheme + 3);
    const std::string_view rest = text.substr(0, text.find(" ! "));
    const SecretParts parts(rest);
    // A query of one word may be a common one, and the pattern finds it anyway.
    if (parts.query != nowhere && rest.find_first_of(" &", parts.query) != nowhere)
      note_exactly(rest.substr(parts.query + 1));
    if (parts.user_end == nowhere) continue;
    // A user's name alone is often a common word.
    const std::string_view user = rest.substr(0, parts.user_end);
    const size_t colon = user.find(':');
    if (colon == nowhere || user.find("://") != nowhere) continue;
    note_exactly(user);
    if (parts.query > parts.user_end) note_secret(std::string(user.substr(colon + 1)));
  }
}

}  // namespace npu
