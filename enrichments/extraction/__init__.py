"""The main-text extractor: cut a page into blocks, describe them, and let boosted trees choose."""
