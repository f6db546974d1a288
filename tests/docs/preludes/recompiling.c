enum { cudaMemcpyHostToDevice = 1 };
int cudaMemcpy(void* to, const void* from, size_t bytes, int kind);
