#include <algorithm>

#include "runtime/region_plan.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

class CondPlan final : public RegionPlan {
 public:
  CondPlan(const Node& node, const LiveParts& live, Tier tier, bool fuse)
      : backend_(DeviceAccess::backend(node.device)) {
    for (const std::size_t side : {0, 1}) {
      const Region& branch = cond_of(node).branches[side];
      compiler::Computation computation;
      for (const std::size_t i : live.parameters)
        computation.inputs.push_back(branch.parameters[i]);
      for (const std::size_t i : live.results) computation.outputs.push_back(branch.results[i]);
      branches_[side] = std::make_unique<Plan>(computation, node.device, tier, fuse);
    }
    for (const std::size_t i : live.results)
      result_bytes_.push_back(tensor_bytes(cond_of(node).branches[0].results[i]));
  }

  Buffers run(std::vector<Placement> inputs) override {
    Buffers results;
    std::vector<Placement> outputs;
    for (const Size bytes : result_bytes_)
      outputs.push_back({results.emplace_back(backend_.allocate(bytes.current())).get()});
    branches_[read_predicate(backend_, inputs[0]) ? 0 : 1]->run_at(inputs, outputs);
    return results;
  }

  std::int64_t launch_count() const override {
    return std::max(branches_[0]->launch_count(), branches_[1]->launch_count());
  }

  std::uint64_t scratch_bytes() const override {
    return std::max(branches_[0]->scratch_bytes(), branches_[1]->scratch_bytes());
  }

  std::string describe() const override {
    return text("if the first input holds:\n{}otherwise:\n{}end of the branches\n",
                branches_[0]->describe(), branches_[1]->describe());
  }

 private:
  Backend& backend_;
  std::array<std::unique_ptr<Plan>, 2> branches_;
  std::vector<Size> result_bytes_;
};

}  // namespace

std::unique_ptr<RegionPlan> plan_cond(const Node& node, const LiveParts& live, Tier tier,
                                      bool fuse) {
  return std::make_unique<CondPlan>(node, live, tier, fuse);
}

}  // namespace winesap
