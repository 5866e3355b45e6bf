/// What the hosts of a job tell each other. Every rank must make each call, and each call waits.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace winesap::ranks {

std::vector<double> sum_over_ranks(std::vector<double> values);
/// `root`'s bytes, which are as many as the caller's.
std::string share_bytes(std::string bytes, int root = 0);
/// `root`'s text, of any length.
std::string share_text(std::string own, int root = 0);

/// Names and their values, such as "the seed" and "7".
using Facts = std::map<std::string, std::string>;
/// Throws UsageError on every rank, with what differs, unless all give the same facts.
void require_agreement(const Facts& facts);

}  // namespace winesap::ranks
