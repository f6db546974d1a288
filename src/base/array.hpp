// A vector that leaves new elements uninitialised, for data that is about to be overwritten.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "base/numbers.hpp"

namespace zipflow::detail {

template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  explicit Array(std::size_t size) { resize(size); }
  Array(std::size_t size, T value) : Array(size) { std::fill(begin(), end(), value); }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() { std::free(data_); }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T back() const { return data_[size_ - 1]; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    void* grown = std::realloc(data_, capacity * sizeof(T));
    if (grown == nullptr) throw std::bad_alloc();
    data_ = static_cast<T*>(grown);
    capacity_ = capacity;
  }

  void resize(std::size_t size) {
    if (size > capacity_) reserve(std::max(size, 2 * capacity_));
    size_ = size;
  }

  // Adds `count` elements and returns the first of them.
  T* extend(std::size_t count) {
    resize(size_ + count);
    return end() - count;
  }

  void push_back(T value) { *extend(1) = value; }
  void append(std::span<const T> values) { std::copy(values.begin(), values.end(), extend(values.size())); }

 private:
  void swap(Array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

using Bytes = Array<u8>;

template <class T>
Bytes to_bytes(std::span<const T> values) {
  Bytes bytes;
  bytes.append({reinterpret_cast<const u8*>(values.data()), values.size_bytes()});
  return bytes;
}

template <class T>
Bytes to_bytes(const Array<T>& values) {
  return to_bytes(std::span<const T>(values));
}

}  // namespace zipflow::detail
