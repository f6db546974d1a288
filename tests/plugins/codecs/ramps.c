/* Runs as runs, whose values differ. Some are empty, and zeros between them are skipped. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint16_t gap;
  uint16_t length;
  uint32_t stride;
} Shape;

size_t encode(const uint32_t* values, size_t count, uint32_t* starts, Shape* shapes) {
  size_t runs = 0;
  for (size_t i = 0, end = 0; i < count; i = end) {
    while (i < count && values[i] == 0) i++;
    Shape shape = {(uint16_t)(i - end), 0, i + 1 < count ? values[i + 1] - values[i] : 0};
    while (i + shape.length < count && values[i + shape.length] == values[i] + shape.length * shape.stride)
      shape.length++;
    if (shape.length > 2) shapes[runs++] = (Shape){0, 0, 1};
    starts[runs] = i < count ? values[i] : 0;
    shapes[runs++] = shape;
    end = i + shape.length;
  }
  return runs;
}

void decode(uint32_t* values, size_t count, const uint32_t* starts, const Shape* shapes, size_t runs) {
  size_t position = 0;
  (void)count;
  for (size_t run = 0; run < runs; run++) {
    position += shapes[run].gap;
    const uint32_t stride = shapes[run].stride;
    uint32_t value = starts[run];
    for (size_t j = 0; j < shapes[run].length; j++, value += stride) values[position + j] = value;
    position += shapes[run].length;
  }
}
