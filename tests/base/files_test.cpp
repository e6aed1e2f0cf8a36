// A file is written whole or not at all.
#include "base/files.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "../support/scratch_folder.h"
#include "base/error.h"

namespace kera {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  std::string path(const char* name) const { return folder_.file(name); }
  auto file_count() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

 private:
  ScratchFolder folder_;
};

TEST_F(Files, TheOldContentsStayUntilTheCommit) {
  write_file(path("a"), "old");
  {
    PendingFile abandoned(path("a"));
    abandoned.append("new");
    EXPECT_EQ(read_file(path("a")), "old");
  }
  EXPECT_EQ(read_file(path("a")), "old");
  EXPECT_EQ(file_count(), 1);

  const std::string large(100'000, '\0');
  write_file(path("a"), large);
  EXPECT_EQ(read_file(path("a")), large);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, ReplacingKeepsLinksAndPrivacy) {
  write_file(path("a"), "old");
  fs::permissions(path("a"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path("a"), path("link"));
  write_file(path("link"), "new");
  EXPECT_EQ(read_file(path("a")), "new");
  EXPECT_EQ(fs::status(path("a")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, ReadingStopsAtTheLimit) {
  write_file(path("a"), "four");
  EXPECT_EQ(read_file(path("a"), 4), "four");
  EXPECT_THROW(read_file(path("a"), 3), UserError);
  EXPECT_THROW(read_file("/dev/zero", 10'000), UserError);
}

TEST_F(Files, BadPathsAreTheUsersError) {
  EXPECT_THROW(read_file(path("missing")), UserError);
  EXPECT_THROW(read_file(path("")), UserError);
  EXPECT_THROW(write_file(path("missing/a"), ""), UserError);
  EXPECT_THROW(write_file(path(""), ""), UserError);
  EXPECT_EQ(file_count(), 0);
}

}  // namespace
}  // namespace kera
