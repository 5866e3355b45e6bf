/// `winesap generate`: the prompt, and what a trained gpt writes after it.
#include "models/generate.hpp"

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "support/text.hpp"

namespace winesap::cli {

int run_generate(const GenerateArguments& arguments) {
  const Device device = open_device(arguments);
  const nn::SavedModel model(arguments.folder);
  model.require_kind(nn::InputKind::Text, "a prompt");
  note(text("Generating {} bytes on {}", arguments.length_bytes, describe(device.info())));

  std::string whole = arguments.prompt;
  if (!arguments.json) print_now(whole);
  nn::generate(model, arguments.prompt,
               {arguments.length_bytes, arguments.temperature, arguments.top_k, arguments.seed},
               [&](char byte) { arguments.json ? whole.push_back(byte) : print_now({&byte, 1}); });
  print(arguments.json ? data::Json::object({{"device", device.id()}, {"text", whole}}).dump()
                       : "");
  return kSuccess;
}

}  // namespace winesap::cli
