#include "ranks/messages.hpp"

#include <sstream>

#include "ranks/courier.hpp"
#include "ranks/launcher.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::ranks {
namespace {

template <class Values>
Values exchange_values(Values values, Transfer transfer) {
  const auto owner = std::make_shared<Values>(std::move(values));
  transfer.bytes = std::as_writable_bytes(std::span(*owner));
  transfer.owner = owner;
  send(std::move(transfer)).wait();
  return std::move(*owner);
}

std::string pack_facts(const Facts& facts) {
  std::string packed;
  for (const auto& [name, value] : facts) packed.append(name + '\0').append(value + '\0');
  return packed;
}

Facts unpack_facts(const std::string& packed) {
  Facts facts;
  std::istringstream stream(packed);
  for (std::string name; std::getline(stream, name, '\0');) std::getline(stream, facts[name], '\0');
  return facts;
}

std::vector<std::string> list_differences(Facts first, Facts other, int rank) {
  for (const auto& entry : other) first.try_emplace(entry.first, "not given");
  std::vector<std::string> differences;
  for (const auto& [name, value] : first) {
    const std::string& other_value = other.try_emplace(name, "not given").first->second;
    if (other_value == value) continue;
    differences.push_back(
        text("{} is {} on rank 0 and {} on rank {}", name, value, other_value, rank));
  }
  return differences;
}

}  // namespace

std::vector<double> sum_over_ranks(std::vector<double> values) {
  return exchange_values(std::move(values), {Collective::Sum, DType::Float64});
}

std::string share_bytes(std::string bytes, int root) {
  return exchange_values(std::move(bytes), {Collective::Broadcast, DType::UInt8, root});
}

std::string share_text(std::string own, int root) {
  const std::vector<std::uint64_t> own_size{own.size()};
  own.resize(exchange_values(own_size, {Collective::Broadcast, DType::UInt64, root}).front());
  return share_bytes(std::move(own), root);
}

void require_agreement(const Facts& facts) {
  const std::string own = pack_facts(facts);
  const Facts first = unpack_facts(share_text(own));
  for (int rank = 1; rank < job_place().size; ++rank) {
    const auto differences = list_differences(first, unpack_facts(share_text(own, rank)), rank);
    if (differences.empty()) continue;
    throw UsageError(text("the ranks disagree: {}; give each the same Winesap, files and settings",
                          join(differences, "; ")));
  }
}

}  // namespace winesap::ranks
