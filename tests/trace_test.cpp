// Traces: the bottleneck of made-up spans, what a load records, and stopping a load.
#include <sstream>

#include "device/recorder.hpp"
#include "support/compression.hpp"
#include "support/harness.hpp"
#include "support/live_data.hpp"

namespace zipflow::testing {
namespace {

using detail::Activity;
using detail::TimedCall;
using detail::TimedSpan;

// Times are in milliseconds.
TimedCall made_up_call(double start, double end, std::vector<TimedSpan> spans) {
  for (TimedSpan& span : spans) span = {span.activity, span.track, span.start / 1e3, span.end / 1e3};
  return {"load", start / 1e3, end / 1e3, std::move(spans)};
}

std::string bottleneck_in_100_ms(std::vector<TimedSpan> spans) {
  return detail::name_bottleneck(std::array{made_up_call(0, 100, std::move(spans))});
}

TEST(Bottleneck, OverlappingWorkOnTheLinkOrTheGpuCountsOnce) {
  EXPECT_EQ(bottleneck_in_100_ms({{Activity::copy_raw, 0, 0, 50},
                                  {Activity::decode_over_link, 1, 20, 40},
                                  {Activity::copy_encoded, 2, 45, 90},
                                  {Activity::gpu_decode, 3, 30, 90},
                                  {Activity::gpu_decode, 4, 40, 95}}),
            "bottleneck: the link, busy 90% of 100.0 ms (decoding on the GPU 65%)");
  EXPECT_EQ(bottleneck_in_100_ms({{Activity::gpu_encode, 0, -5, 120}, {Activity::copy_encoded, 1, 10, 30}}),
            "bottleneck: encoding on the GPU, busy 100% of 100.0 ms (the link 20%)");
}

TEST(Bottleneck, TheCpuIsAsBusyAsItsThreadsAreOnAverage) {
  std::vector<TimedSpan> spans{
      {Activity::encode, 0, 0, 100}, {Activity::encode, 1, 0, 20}, {Activity::copy_encoded, 0, 0, 70}};
  EXPECT_EQ(bottleneck_in_100_ms(spans),
            "bottleneck: the link, busy 70% of 100.0 ms (encoding on 2 threads 60%)");
  spans.push_back({Activity::stage, 1, 20, 80});
  EXPECT_EQ(bottleneck_in_100_ms(spans),
            "bottleneck: copying and encoding on 2 threads, busy 90% of 100.0 ms (the link 70%)");
}

TEST(Bottleneck, ASpanGivesUpTheTimeOfThoseInsideIt) {
  EXPECT_EQ(
      bottleneck_in_100_ms({{Activity::compile, 0, 0, 60},
                            {Activity::read, 0, 75, 80},
                            {Activity::wait, 0, 70, 90},
                            {Activity::queue, 0, 0, 100},
                            {Activity::tune, 0, 92, 100}}),
      "bottleneck: compiling, busy 60% of 100.0 ms (host set-up 12%, tuning 8%, reading on 1 thread 5%)");
}

TEST(Bottleneck, OnlyTheTimeWithinCallsCounts) {
  const std::array calls{made_up_call(0, 600, {{Activity::copy_raw, 0, 0, 500}}),
                         made_up_call(400, 1000, {{Activity::copy_raw, 0, 400, 900}}),
                         made_up_call(5000, 6000, {{Activity::input, 0, 5000, 5500}})};
  EXPECT_EQ(detail::name_bottleneck(calls),
            "bottleneck: the link, busy 45% of 2.00 s (the input stream 25%)");
}

TEST(Bottleneck, NothingIsBlamedForAWait) {
  EXPECT_EQ(bottleneck_in_100_ms({{Activity::wait, 0, 0, 100}, {Activity::copy_raw, 0, 80, 100}}),
            "bottleneck: elsewhere, with nothing busy for 80% of 100.0 ms (the link 20%)");
  EXPECT_EQ(Trace().bottleneck(), "bottleneck: none, since nothing was recorded");
}

struct ChromeSpan {
  std::string name;
  u64 process;
  u64 thread;
  double start;
  double end;
  u64 bytes;
};

std::vector<ChromeSpan> spans_named(const Trace& trace, const std::string& name) {
  std::vector<ChromeSpan> spans;
  std::istringstream lines(trace.json());
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(R"({"name":")" + name + '"')) continue;
    const auto number = [&](const std::string& key) {
      const std::size_t at = line.find('"' + key + "\":");
      return at == std::string::npos ? 0 : std::stod(line.substr(at + key.size() + 3));
    };
    spans.push_back({name, u64(number("pid")), u64(number("tid")), number("ts"), number("ts") + number("dur"),
                     u64(number("bytes"))});
  }
  return spans;
}

u64 bytes_of_spans(const Trace& trace, const std::string& name) {
  u64 bytes = 0;
  for (const ChromeSpan& span : spans_named(trace, name)) bytes += span.bytes;
  return bytes;
}

Packed noise_in_groups(u64 groups) {
  Sample sample;
  sample.options.row_group_rows = 200;
  sample.add(numbers("noise", "L", number_pattern("noise").values(200 * groups, 64)), "bitpack");
  return pack_sample(sample);
}

void cut_small_pieces() { detail::Card::open(0)->piece_sizes = {2000, 2000}; }

class Tracing : public BackendTest {};
ZIPFLOW_ON_EVERY_BACKEND(Tracing);

TEST_P(Tracing, ALoadAccountsForEveryByte) {
  const TemporaryFolder folder;
  const Table table = Table::open(folder.write("t.zf", noise_in_groups(6)));
  const auto trace = std::make_shared<Trace>();
  const Batch batch = table.load({.device = device(), .trace = trace});
  EXPECT_TRUE(same_bytes(read_batch(batch), load_on_cpu(table)));
  EXPECT_EQ(bytes_of_spans(*trace, "read and check"), batch.stored_bytes());
  EXPECT_EQ(spans_named(*trace, "load").size(), 1U);
  if (device() == Device::cpu()) {
    EXPECT_EQ(bytes_of_spans(*trace, "decode"), batch.bytes());
    return;
  }
  EXPECT_TRUE(GetParam() == Backend::gpu || !spans_named(*trace, "compile").empty());
  EXPECT_EQ(bytes_of_spans(*trace, "copy encoded"), batch.stored_bytes());
  // The card's clock must agree with the host's about what caused what.
  const ChromeSpan load = spans_named(*trace, "load").at(0);
  const ChromeSpan copy = spans_named(*trace, "copy encoded").at(0);
  const ChromeSpan kernels = spans_named(*trace, "decode kernels").at(0);
  EXPECT_LE(spans_named(*trace, "read and check").back().end, copy.start);
  EXPECT_LT(copy.start, kernels.start);
  EXPECT_LE(kernels.end, load.end);
  EXPECT_NE(copy.thread, kernels.thread);
}

TEST_P(Tracing, CallsOnManyThreadsShareATrace) {
  const Table table = open_packed(noise_in_groups(3));
  const auto trace = std::make_shared<Trace>();
  {
    std::array<std::jthread, 3> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (BatchReader reader = table.batches({.device = device(), .trace = trace}); reader.next();)
          EXPECT_TRUE(trace->bottleneck().starts_with("bottleneck: "));
      });
    }
  }
  const std::vector<ChromeSpan> calls = spans_named(*trace, "load");
  ASSERT_EQ(calls.size(), 9U);
  std::map<u64, double> free_from;
  for (const ChromeSpan& call : calls)
    EXPECT_LE(std::exchange(free_from[call.process], call.end), call.start);
  EXPECT_LE(free_from.size(), 3U);
}

class TracingOnGpus : public BackendTest {};
ZIPFLOW_ON_GPUS(TracingOnGpus);

u64 bytes_over_the_link(const Trace& trace) {
  u64 bytes = 0;
  for (const char* name : {"copy raw", "copy encoded", "encode over the link", "decode over the link"})
    bytes += bytes_of_spans(trace, name);
  return bytes;
}

TEST_P(TracingOnGpus, ATransferAccountsForEveryByte) {
  const Block bytes = ranged_elements(300'001, 4, 9);
  const PlacedBytes there(device(), bytes.size(), 0);
  for (const bool pinned : {false, true}) {
    const live::ForcedSettings forced(small_settings({.reads_directly = !pinned, .adapts = pinned}));
    const HostBytes here(detail::Card::open(0), pinned, bytes);
    const auto host = std::as_writable_bytes(std::span(here.data(), bytes.size()));
    const auto up = std::make_shared<Trace>();
    const auto down = std::make_shared<Trace>();
    const u64 sent = to_device(host, std::as_writable_bytes(there.bytes()), {.threads = 3, .trace = up});
    to_host(std::as_bytes(there.bytes()), host, {.threads = 3, .trace = down});
    EXPECT_TRUE(here.read() == bytes);
    EXPECT_EQ(bytes_over_the_link(*up), sent);
    EXPECT_EQ(spans_named(*down, "to_host").size(), 1U);
    if (pinned) continue;
    EXPECT_FALSE(spans_named(*up, "encode").empty());
    EXPECT_FALSE(spans_named(*down, "encode over the link").empty());
  }
}

TEST(Trace, AnInnerCallKeepsToItsOwnTrace) {
  const auto trace = std::make_shared<Trace>();
  {
    const detail::Recorder outer("outer", trace);
    load_on_cpu(open_packed(noise_in_groups(1)));
    const detail::HostSpan span(Activity::survey);
  }
  EXPECT_EQ(detail::Recorder::current(), nullptr);
  EXPECT_EQ(spans_named(*trace, "survey").size(), 1U);
  EXPECT_TRUE(spans_named(*trace, "decode").empty());
}

TEST(Trace, KeepsABoundedNumberOfSpansAndEvents) {
  const FakeCard card;
  const auto trace = std::make_shared<Trace>();
  {
    const detail::Recorder recorder("long", trace);
    for (int i = 0; i < 6000; ++i) {
      const detail::StreamSpan span(*detail::Card::open(0), nullptr, Activity::copy_raw);
      card->finish_stream(nullptr);
    }
    EXPECT_LT(card->counters.open_events, 9000);
  }
  EXPECT_EQ(card->counters.open_events, 0);
  EXPECT_EQ(spans_named(*trace, "copy raw").size(), 6000U);

  detail::Timeline timeline;
  for (i64 i = 0; i < detail::Timeline::most_spans; ++i) ASSERT_TRUE(timeline.take_room());
  EXPECT_FALSE(timeline.is_full());
  EXPECT_FALSE(timeline.take_room());
  EXPECT_TRUE(timeline.is_full());
}

TEST(Trace, SurvivesAnyFailedCall) {
  const Table table = open_packed(noise_in_groups(2));
  const Data expected = load_on_cpu(table);
  for (u64 call = 1;; ++call) {
    const FakeCard card(call);
    card->failing_call = call;
    const auto trace = std::make_shared<Trace>();
    std::optional<Batch> batch;
    const std::optional<Error> error =
        error_of([&] { batch = table.load({.device = Device::cuda(), .threads = 1, .trace = trace}); });
    const bool was_reached = card->counters.calls >= std::exchange(card->failing_call, 0);
    ASSERT_TRUE(error || same_bytes(read_batch(*batch), expected)) << call;
    ASSERT_EQ(trace->json().find(R"("failed":true)") != std::string::npos, error.has_value()) << call;
    ASSERT_EQ(card->counters.open_events, 0) << call;
    if (!was_reached) break;
  }
}

// Asks for a stop at its nth block, by when the load is under way.
class StoppingAllocator final : public Allocator {
 public:
  StoppingAllocator(FakeGpu* gpu, u64 blocks) : gpu_(gpu), blocks_left_(blocks) {}

  void* allocate(std::size_t bytes, Stream stream) override {
    if (--blocks_left_ == 0) source.request_stop();
    held += bytes;
    return gpu_ != nullptr ? gpu_->allocate(bytes, stream) : std::malloc(bytes);
  }
  void deallocate(void* block, std::size_t bytes, Stream stream) noexcept override {
    held -= bytes;
    gpu_ != nullptr ? gpu_->deallocate(block, stream) : std::free(block);
  }

  std::stop_source source;
  u64 held = 0;

 private:
  FakeGpu* gpu_;
  u64 blocks_left_;
};

TEST(Stopping, ALoadThatIsUnderWayFreesEverything) {
  const FakeCard card;
  cut_small_pieces();
  const Table packed = open_packed(noise_in_groups(40));
  const Data expected = load_on_cpu(packed);
  for (const Table& table : {packed, packed.pin(Device::cuda()), packed.upload()}) {
    for (const Device device : {Device::cpu(), Device::cuda()}) {
      for (u64 blocks = 1;; ++blocks) {
        const auto allocator =
            std::make_shared<StoppingAllocator>(device == Device::cpu() ? nullptr : card.gpu(), blocks);
        const auto trace = std::make_shared<Trace>();
        const LoadOptions options{
            .device = device, .allocator = allocator, .stop = allocator->source.get_token(), .trace = trace};
        const std::optional<Error> error =
            error_of([&] { EXPECT_TRUE(same_bytes(read_batch(table.load(options)), expected)); });
        EXPECT_EQ(allocator->held, 0U);
        EXPECT_EQ(card->counters.open_events, 0);
        EXPECT_EQ(spans_named(*trace, "load").size(), 1U);
        ASSERT_EQ(error.has_value(), allocator->source.stop_requested());
        if (!error) break;
        EXPECT_EQ(error->code(), ErrorCode::cancelled);
      }
    }
  }
}

TEST(Stopping, ALoadThatIsStoppedAlreadyTouchesNothing) {
  const FakeCard card;
  const std::stop_source source;
  source.request_stop();
  const Table table = open_packed(noise_in_groups(2));
  const LoadOptions options{.device = Device::cuda(), .stop = source.get_token()};
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", [&] { table.load(options); }));
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", [&] { table.batches(options).next(); }));
  EXPECT_EQ(card->counters.calls, 0U);
}

}  // namespace
}  // namespace zipflow::testing
