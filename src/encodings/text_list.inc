#define ZIPFLOW_TEXT(X) X(phrases) X(prefix)
