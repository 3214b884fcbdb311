// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/gallery.h"

#include <glib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "npu/base/modules.h"
#include "npu/model/model.h"

namespace npu {

static_assert(std::endian::native == std::endian::little, "embeddings are stored little-endian");

GalleryModel GalleryModel::of(const Model& model) { return {model.card.name, model.fingerprint}; }

void GalleryModel::require(const GalleryModel& other, const std::string& gallery) const {
  if (other.fingerprint == fingerprint) return;
  throw Error(
      "{} was made with the model {} (sha256 {:.12}), and embeddings from {} (sha256 {:.12}) "
      "cannot be compared with those. Use that model, or enrol everyone in a new gallery.",
      without_password(gallery), name, fingerprint, other.name, other.fingerprint);
}

std::unique_ptr<Gallery> Gallery::open(const std::string& location, Access access) {
  const auto server = server_of(location);
  return server ? server->connect(location, access) : open_gallery_file(location, access);
}

int Gallery::add(const GalleryModel& model, std::span<const Face> faces) {
  for (const Face& face : faces) check_name(face.name);
  return faces.empty() ? 0 : insert(model, faces);
}

bool Gallery::add(const std::string& name, const Embedding& embedding, const std::string& source) {
  const Face face{name, source, embedding.values};
  return add(GalleryModel::of(*embedding.model), {&face, 1}) > 0;
}

void Gallery::set_embedding(Face& face, std::string_view bytes, const std::string& gallery) {
  if (bytes.empty() || bytes.size() % sizeof(float) != 0) {
    throw Error("{} is damaged: a face of {} has {} bytes", gallery, face.name, bytes.size());
  }
  face.embedding.resize(bytes.size() / sizeof(float));
  std::memcpy(face.embedding.data(), bytes.data(), bytes.size());
}

std::unique_ptr<GalleryServer> server_of(const std::string& location) {
  if (location.find("://") == std::string::npos) return nullptr;
  if (!location.starts_with("postgresql://") && !location.starts_with("postgres://")) {
    throw Error("the gallery {} must be a file, or start with postgresql://",
                without_password(location));
  }
  return std::unique_ptr<GalleryServer>(require_module("postgresql").gallery());
}

std::string without_password(const std::string& location) {
  const size_t scheme = location.find("://");
  if (scheme == std::string::npos) return location;
  // Parameters can hold one too, and a password that was not escaped can hold anything.
  const size_t parameters = location.find('?'), user = location.rfind('@');
  if (user != std::string::npos && parameters < user) return location.substr(0, scheme + 3) + "...";
  const size_t host = user != std::string::npos && user > scheme ? user + 1 : scheme + 3;
  return location.substr(0, scheme + 3) + location.substr(host, parameters - host);
}

void check_name(const std::string& name) {
  const auto is_control = [](char letter) { return g_ascii_iscntrl(letter); };
  if (trim(name).empty() || std::ranges::any_of(name, is_control) ||
      !g_utf8_validate(name.data(), std::ssize(name), nullptr)) {
    throw Error("a name must be one line of UTF-8 text that is not blank");
  }
}

}  // namespace npu
