#define ZIPFLOW_ENTROPY(X) X(radix) X(huffman) X(rans) X(bins) X(rans_strings)
