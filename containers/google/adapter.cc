// Google's matcher behind the robotsdiff protocol (docs/adapters.md). It corrects nothing.

#include <chrono>
#include <iostream>
#include <string>

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "robots.h"

namespace {

using Clock = std::chrono::steady_clock;
using nlohmann::json;

// Answers so far are sent this often, so that the parent sees a long request make progress.
constexpr std::chrono::milliseconds kBetweenReplies{50};

struct SitemapCollector : googlebot::RobotsParseHandler {
  json urls = json::array();

  void HandleSitemap(int, absl::string_view url) override { urls.push_back(std::string(url)); }
  void HandleRobotsStart() override {}
  void HandleRobotsEnd() override {}
  void HandleUserAgent(int, absl::string_view) override {}
  void HandleAllow(int, absl::string_view) override {}
  void HandleDisallow(int, absl::string_view) override {}
  void HandleUnknownAction(int, absl::string_view, absl::string_view) override {}
};

json Sitemaps(const std::string& body) {
  SitemapCollector collector;
  googlebot::ParseRobotsTxt(body, &collector);
  try {
    collector.urls.dump();
  } catch (const json::type_error&) {
    // The protocol carries text, and replacing the bytes would be a correction.
    return {{"outcome", "error"}, {"detail", "a sitemap URL is not UTF-8"}};
  }
  return {{"value", collector.urls}};
}

json Answer(const std::string& body, const json& query) {
  if (query.at("kind") == "sitemaps") return Sitemaps(body);
  if (query.at("kind") != "access") return "unsupported";
  googlebot::RobotsMatcher matcher;
  const bool allowed = matcher.OneAgentAllowedByRobots(
      body, query.at("agent").get<std::string>(), query.at("url").get<std::string>());
  return {{"outcome", allowed ? "allow" : "disallow"}, {"line", matcher.matching_line()}};
}

void Send(const json& message) { std::cout << message.dump() << std::endl; }

}  // namespace

int main() {
  std::ios::sync_with_stdio(false);
  Send({{"protocol", 1},
        {"version", SOURCE_VERSION},
        {"runtime", "container, g++ " __VERSION__},
        {"decoding", "bytes"},
        {"capabilities", json::array({"sitemaps", "line"})}});
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    std::string body;
    if (!absl::Base64Unescape(request.at("body").get<std::string>(), &body)) return 1;
    json answers = json::array();
    auto due = Clock::now() + kBetweenReplies;
    for (const json& query : request.at("queries")) {
      if (!answers.empty() && Clock::now() > due) {
        Send({{"id", request.at("id")}, {"answers", answers}});
        answers.clear();
        due = Clock::now() + kBetweenReplies;
      }
      answers.push_back(Answer(body, query));
    }
    Send({{"id", request.at("id")}, {"answers", answers}});
  }
}
