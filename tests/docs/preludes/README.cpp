// What README.md leaves to the reader.
zipflow::Stream stream = nullptr;
ArrowDeviceArray array;
const std::size_t bytes = 8 << 20;
const std::vector<std::byte> buffer(bytes);
const void* pointer = buffer.data();
