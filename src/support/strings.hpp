/// The little text handling that the readers share. It knows ASCII, and leaves the rest alone.
#pragma once

#include <string>
#include <string_view>

namespace winesap::data {

inline std::string lowercase(std::string_view written) {
  std::string lowered(written);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

inline bool contains(std::string_view written, std::string_view part) {
  return written.find(part) != std::string_view::npos;
}

inline bool remove_prefix(std::string_view& written, std::string_view prefix) {
  const bool found = written.starts_with(prefix);
  if (found) written.remove_prefix(prefix.size());
  return found;
}

inline bool remove_suffix(std::string_view& written, std::string_view suffix) {
  const bool found = written.ends_with(suffix);
  if (found) written.remove_suffix(suffix.size());
  return found;
}

/// Without the blanks at either end, among them the no-break space that spreadsheets paste.
inline std::string_view trim(std::string_view written) {
  const auto printable = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (written.empty() || (printable(written.front()) && printable(written.back()))) return written;
  for (std::size_t before = 0; before != written.size();) {
    before = written.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00A0", "\u200B", "\uFEFF"}) {
      remove_prefix(written, blank);
      remove_suffix(written, blank);
    }
  }
  return written;
}

}  // namespace winesap::data
