#define ZIPFLOW_TEXT(X)
