/// The winesap program: turns what a command throws into a message and an exit code.
#include <exception>
#include <new>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "platform/stop_signals.hpp"
#include "winesap/train.hpp"

int main(int count, char** words) {
  namespace cli = winesap::cli;
  try {
    const int code = cli::run_command_line(count, words);
    cli::finish_output();
    return code;
  } catch (const winesap::train::Stopped& stop) {
    cli::note(std::string("winesap: ") + stop.what());
    winesap::StopSignals::pass_on();
  } catch (const winesap::UsageError& error) {
    cli::print_error(error.what());
    return cli::kUserMistake;
  } catch (const std::bad_alloc&) {
    cli::print_error("out of memory; try a smaller model, batch or data set");
  } catch (const std::exception& error) {
    cli::print_error(error.what());
  }
  return cli::kFailure;
}
