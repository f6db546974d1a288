#define ZIPFLOW_ENTROPY(X) X(huffman) X(rans)
