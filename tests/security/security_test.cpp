// The capability layer as an embedding uses it, replays, the log's chain and the worker's protocol.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "../support/scratch_folder.h"
#include "base/files.h"
#include "runtime/cache/callable.h"
#include "runtime/security/effect_host.h"
#include "runtime/security/launch.h"
#include "runtime/security/remote.h"

namespace kera::security {
namespace {

template <typename Action>
ExitStatus status_of(const Action& action) {
  try {
    action();
  } catch (const UserError& error) {
    return error.status();
  }
  return ExitStatus::Success;
}

std::string exported_log(size_t capacity, int events) {
  AuditLog log(capacity);
  for (int k = 0; k < events; ++k) log.record({"effect", "load", "f\xFF" + std::to_string(k)});
  return export_trail(log.trail());
}

bool is_refused(const std::string& text) {
  return status_of([&] { verify_trail(text); }) != ExitStatus::Success;
}

TEST(AuditLog, KeepsTheLatestEvents) {
  for (int events = 0; events < 10; ++events) {
    const AuditTrail trail = verify_trail(exported_log(3, events));
    ASSERT_EQ(std::ssize(trail.entries), std::min(events, 3));
    if (events == 0) continue;
    EXPECT_EQ(trail.entries.back().event.subject, "f\\xff" + std::to_string(events - 1));
  }
}

TEST(AuditLog, ShowsEveryChangedByteAndEveryTruncation) {
  for (const int events : {2, 7}) {
    const std::string text = exported_log(3, events);
    for (size_t at = 0; at + 1 < text.size(); ++at) {
      std::string changed = text;
      changed[at] ^= 1;
      EXPECT_TRUE(is_refused(changed)) << at;
      EXPECT_TRUE(is_refused(text.substr(0, at))) << at;
    }
  }
}

TEST(AuditLog, ShowsAReorderingAndAMovedAnchor) {
  const AuditTrail trail = verify_trail(exported_log(3, 7));
  AuditTrail swapped = trail;
  std::swap(swapped.entries[0], swapped.entries[1]);
  EXPECT_TRUE(is_refused(export_trail(swapped)));

  AuditTrail shorter = trail;
  shorter.anchor = shorter.entries.front().hash;
  shorter.entries.erase(shorter.entries.begin());
  EXPECT_TRUE(is_refused(export_trail(shorter)));
  shorter.capacity = 2;
  EXPECT_NE(verify_trail(export_trail(shorter)).head(), trail.head());
}

class InFolder : public ::testing::Test {
 protected:
  InFolder() { write_file(folder + "/in.json", "5"); }

  Policy everything() const {
    PolicyBuilder builder;
    builder.allow(Effect::FsRead, folder).allow(Effect::FsWrite, folder);
    return builder.allow("clock").allow("entropy").build();
  }

  Invocation call_of(const std::string& name) {
    Invocation invocation{.function = program.entry(name).function};
    for (const char* file : {"/in.json", "/out.json"}) {
      Value& path = invocation.arguments.emplace_back(Value{program.module().graph.types.str()});
      path.leaves.push_back(Array::of_text(folder + file));
    }
    return invocation;
  }

  RunReport run(const Policy& policy, const std::string& target, const Observations* replay) {
    SecurityManager manager(policy);
    const Invocation invocation = call_of("stamp");
    RunRequest request{program, program.entry("stamp"), invocation, {target}};
    request.observes = true;
    request.replay = replay;
    return launch(manager, request);
  }

  ScratchFolder scratch;
  const std::string& folder = scratch.path();
  Program program{"p.kera", R"(
    import std.fs; import std.random; import std.time;
    pub fn twice(from: str, to: str) -> i64 uses fs_read, fs_write {
        let n: i64 = fs.load(from);
        fs.save(to, 2 * n);
        fs.load(to)
    }
    pub fn stamp(from: str, to: str) -> (bool, i64, i64, u64) uses fs_read, fs_write, clock, entropy {
        (fs.exists(to), twice(from, to), time.now(), random.entropy())
    })"};
};

using Manager = InFolder;
using Replay = InFolder;

TEST_F(Manager, DeniesEverythingByDefault) {
  SecurityManager manager;
  GuardedWorld world(manager, {});
  const std::function<void()> attempts[] = {
      [&] { manager.admit(program.module(), program.entry("twice")); },
      [&] { world.print("hello"); },
      [&] { world.begin_load(folder + "/in.json"); },
      [&] { world.begin_save(folder + "/out.json"); },
      [&] { world.exists(folder + "/in.json"); },
      [&] { world.now(); },
      [&] { world.entropy(); },
      [&] { world.foreign("abs"); },
  };
  for (const auto& attempt : attempts) EXPECT_EQ(status_of(attempt), ExitStatus::Denied);
  EXPECT_EQ(manager.log().trail().count, std::size(attempts));
}

TEST_F(Manager, HonoursOnlyItsOwnTokens) {
  static_assert(!std::is_constructible_v<Token, Capability> &&
                !std::is_copy_constructible_v<Token>);
  SecurityManager manager(everything());
  const SecurityManager other(everything());
  EXPECT_TRUE(manager.honours(manager.tokens()[0]));
  EXPECT_EQ(status_of([&] { manager.record(other.tokens()[0], "load"); }), ExitStatus::Denied);
}

TEST_F(Manager, AGrantIsForTheFolderAndNotForItsName) {
  std::filesystem::create_directory(folder + "/granted");
  SecurityManager manager(PolicyBuilder().allow(Effect::FsRead, folder + "/granted").build());
  std::filesystem::rename(folder + "/granted", folder + "/moved");
  std::filesystem::create_directory_symlink(folder, folder + "/granted");
  EXPECT_FALSE(GuardedWorld(manager, {}).exists(folder + "/granted/in.json"));
}

TEST_F(Manager, ServesManyThreadsInItsOwnProcess) {
  constexpr int kThreads = 4;
  constexpr int kCalls = 25;
  SecurityManager manager(everything(), 16);
  cache::Cache cache;
  const Invocation invocation = call_of("twice");
  cache::Callable callable(program, invocation.function, {}, cache);
  std::vector<std::thread> threads;
  for (int k = 0; k < kThreads; ++k) {
    threads.emplace_back([&] {
      GuardedWorld world(manager, {});
      EffectHost host(world);
      for (int call = 0; call < kCalls; ++call)
        EXPECT_EQ(callable.call(invocation, host).results[0].leaves[0].get(0), 10U);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(verify_trail(export_trail(manager.log().trail())).count, 4U + 3 * kThreads * kCalls);
}

TEST_F(Replay, GivesTheSameOnAnotherTargetAndWritesNothing) {
  const RunReport first = run(everything(), "native", nullptr);
  ASSERT_EQ(first.observed.size(), 6U);
  EXPECT_EQ(first.isolation.profile, "compute");
  EXPECT_EQ(first.code_digest.size(), 64U);
  write_file(folder + "/out.json", "0");
  const Policy reading = PolicyBuilder().allow(Effect::FsRead, folder).build();
  const RunReport again = run(reading, "interp", &first.observed);
  EXPECT_EQ(again.digest, first.digest);
  EXPECT_EQ(again.observed, first.observed);
  EXPECT_EQ(read_file(folder + "/out.json"), "0");
  EXPECT_EQ(status_of([&] { run({}, "interp", &first.observed); }), ExitStatus::Denied);
}

TEST_F(Replay, SaysWhetherAnInputChanged) {
  const Observations observed = run(everything(), "interp", nullptr).observed;
  const auto blames_input = [&](const Observations& given) -> std::optional<bool> {
    try {
      run(everything(), "interp", &given);
    } catch (const ReplayDiverged& diverged) {
      return diverged.is_input();
    }
    return std::nullopt;
  };
  EXPECT_EQ(blames_input({observed.begin(), observed.end() - 1}), false);
  Observations longer = observed;
  longer.push_back({"now", "", "1"});
  EXPECT_EQ(blames_input(longer), false);
  write_file(folder + "/in.json", " 5\r\n");
  EXPECT_EQ(blames_input(observed), std::nullopt);
  write_file(folder + "/in.json", "6");
  EXPECT_EQ(blames_input(observed), true);
  longer.back() = {"ffi", "abs"};
  EXPECT_EQ(status_of([&] { run(everything(), "interp", &longer); }), ExitStatus::Rejected);
}

/// Of a worker that does `work` in place of a program, and is granted nothing.
ExitStatus outcome_of(const std::function<void(Channel&)>& work) {
  return status_of([&] {
    SecurityManager manager;
    GuardedWorld world(manager, {});
    Worker worker({.work = work});
    serve(worker, world, [] { return Descriptor(); });
  });
}

TEST(Worker, IsKilledForAHostileSystemCall) {
  const auto finish = [](Channel& channel) { RemoteWorld(channel).finish({}); };
  EXPECT_EQ(outcome_of(finish), ExitStatus::Success);
  const auto open_socket = [&](Channel& channel) {
    socket(AF_INET, SOCK_STREAM, 0);
    finish(channel);
  };
  EXPECT_EQ(outcome_of(open_socket), ExitStatus::Denied);
}

using Loading = InFolder;

TEST_F(Loading, GivesNoWayToChangeTheFile) {
  const std::string path = folder + "/in.json";
  const auto mode = std::filesystem::status(path).permissions();
  const auto work = [&](Channel& channel) {
    RemoteWorld remote(channel);
    const Descriptor file = remote.begin_load(path);
    RunReport report{.text = "?"};
    const bool has_read = read(file.get(), report.text.data(), 1) == 1;
    const std::string again = "/proc/self/fd/" + std::to_string(file.get());
    close(open(again.c_str(), O_WRONLY | O_TRUNC));
    fchmod(file.get(), 0);
    chmod(again.c_str(), 0);
    remote.end_load({});
    if (has_read) remote.finish(report);
  };
  for (const Profile profile : {Profile::Foreign, Profile::Programs, Profile::Device}) {
    SecurityManager manager(PolicyBuilder().allow(Effect::FsRead, folder).build());
    GuardedWorld world(manager, {});
    Worker worker({.confinement = {profile}, .work = work});
    EXPECT_EQ(serve(worker, world, {}).text, "5");
    EXPECT_EQ(std::filesystem::status(path).permissions(), mode);
    EXPECT_EQ(read_file(path), "5");
  }
}

TEST(Worker, GetsNothingByAskingOutOfTurn) {
  const auto saying = [](Saying what, const std::vector<std::string_view>& words) {
    return outcome_of([&](Channel& channel) { channel.send(what, words); });
  };
  EXPECT_EQ(saying(Saying::Now, {}), ExitStatus::Denied);
  EXPECT_EQ(saying(Saying::BeginLoad, {}), ExitStatus::MachineFailure);
  EXPECT_EQ(saying(Saying::Finished, {"", ""}), ExitStatus::MachineFailure);
  EXPECT_EQ(saying(Saying::Failed, {"0", "fine"}), ExitStatus::MachineFailure);
  EXPECT_EQ(saying(Saying::EndSave, {"", ""}), ExitStatus::MachineFailure);
  EXPECT_EQ(saying(Saying::Confined, {}), ExitStatus::MachineFailure);
  EXPECT_EQ(saying(static_cast<Saying>(200), {}), ExitStatus::MachineFailure);
}

}  // namespace
}  // namespace kera::security
