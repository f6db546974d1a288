// Runs the loaders that its arguments name, on sound and damaged archives. Standard output has all that a
// loader can be seen to do, and standard error the share of each archive's calls that the CPU made.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "archive.h"

namespace {

constexpr size_t chunk_count = 450;
constexpr size_t device_bytes = chunk_count * CHUNK;
size_t cpu_calls = 0;

std::string compress(const std::string& codec, const std::string& raw) {
  std::string out(2 * CHUNK, '\0');
  size_t size = out.size();
  if (codec == "lz4") size = LZ4_compress_default(raw.data(), out.data(), raw.size(), size);
  if (codec == "zstd") size = ZSTD_compress(out.data(), size, raw.data(), raw.size(), 1);
  if (codec == "snappy") snappy_compress(raw.data(), raw.size(), out.data(), &size);
  if (codec == "zlib")
    compress2(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(raw.data()),
              raw.size(), 1);
  return out.substr(0, size);
}

struct Chunks {
  std::vector<std::string> coded;
  std::vector<int> raw_sizes;
};

Chunks make_chunks(const std::string& codec, bool is_ragged) {
  std::minstd_rand random(1);
  Chunks chunks;
  for (size_t k = 0; k < chunk_count; ++k) {
    const size_t size = k + 1 == chunk_count ? 1000 : CHUNK - (is_ragged ? random() % 4000 : 0);
    std::string raw;
    while (raw.size() < size) raw += "line " + std::to_string(random()) + std::string(200, 'a' + k % 26);
    chunks.coded.push_back(compress(codec, raw.substr(0, size)));
    chunks.raw_sizes.push_back(size);
  }
  return chunks;
}

// Its end touches a page that cannot be read.
class Fenced {
 public:
  explicit Fenced(const std::string& bytes) : size_((bytes.size() / page + 2) * page) {
    start_ =
        static_cast<char*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_ + size_ - page, page, PROT_NONE);
    data = start_ + size_ - page - bytes.size();
    bytes.copy(data, bytes.size());
  }
  Fenced(const Fenced&) = delete;
  ~Fenced() { munmap(start_, size_); }

  char* data;

 private:
  static constexpr size_t page = 65536;
  size_t size_;
  char* start_;
};

void run(const std::string& name, const std::string& damage, Chunks chunks, char* device) {
  constexpr size_t victim = 300;
  if (damage == "middle" || damage == "cut") chunks.coded[victim].resize(chunks.coded[victim].size() - 3);
  if (damage == "last") chunks.coded.back().pop_back();
  if (damage == "cut") chunks.coded[victim + 2].clear();
  std::string data;
  std::string framed;
  std::vector<size_t> offsets{0};
  std::vector<int> sizes;
  size_t total = 0;
  for (size_t k = 0; k < chunk_count; ++k) {
    const int header[] = {static_cast<int>(chunks.coded[k].size()), chunks.raw_sizes[k]};
    if (damage != "cut" || k <= victim)
      framed.append(reinterpret_cast<const char*>(header), sizeof header) += chunks.coded[k];
    offsets.push_back((data += chunks.coded[k]).size());
    sizes.push_back(header[0]);
    total += header[1];
  }
  const Fenced fenced_data(data);
  const Fenced fenced_frames(framed);
  const archive a{chunk_count,        total,        fenced_data.data,
                  offsets.data(),     sizes.data(), chunks.raw_sizes.data(),
                  fenced_frames.data, framed.size()};

  static const std::string poison(device_bytes, '?');
  static std::string back = poison;
  cudaMemcpy(device, poison.data(), device_bytes, cudaMemcpyHostToDevice);
  cpu_calls = 0;
  try {
    printf("%ld\n",
           reinterpret_cast<long (*)(const archive*, char*)>(dlsym(RTLD_DEFAULT, name.c_str()))(&a, device));
  } catch (const std::exception& error) {
    puts(error.what());
  }
  cudaMemcpy(back.data(), device, device_bytes, cudaMemcpyDeviceToHost);
  printf("%s %s %zx\n", name.c_str(), damage.c_str(), std::hash<std::string>()(back));
  fprintf(stderr, "%s %s %f\n", name.c_str(), damage.c_str(), 1.0 * cpu_calls / chunk_count);
}

}  // namespace

// The linker sends the loaders' calls here.
#define COUNTED(name, Result, A, B, C, D)               \
  extern "C" Result __real_##name(A, B, C, D);          \
  extern "C" Result __wrap_##name(A a, B b, C c, D d) { \
    ++cpu_calls;                                        \
    return __real_##name(a, b, c, d);                   \
  }
COUNTED(LZ4_decompress_safe, int, const char*, char*, int, int)
COUNTED(ZSTD_decompress, size_t, void*, size_t, const void*, size_t)
COUNTED(snappy_uncompress, int, const char*, size_t, char*, size_t*)
COUNTED(uncompress, int, Bytef*, uLongf*, const Bytef*, uLong)

void report(size_t number) { printf("report %zu\n", number); }
void look_at(const void*) {}
void flip_late_byte(const char* chunk) { const_cast<char*>(chunk)[-1] ^= 1; }

int main(int count, char** names) {
  // Bytes that nothing wrote are then the same in every run, and are not zeros. Pages are kept, for speed.
  mallopt(M_PERTURB, 0x55);
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  void* device = nullptr;
  if (cudaMalloc(&device, device_bytes) != 0) return 1;
  std::map<std::pair<std::string, bool>, Chunks> known;
  for (const std::string& name : std::vector<std::string>(names + 1, names + count)) {
    for (const std::string damage : {"none", "ragged", "middle", "last", "cut"}) {
      const std::pair key(name.substr(0, name.find('_')), damage == "ragged");
      if (!known.contains(key)) known[key] = make_chunks(key.first, key.second);
      run(name, damage, known[key], static_cast<char*>(device));
    }
  }
  return cudaFree(device);
}
