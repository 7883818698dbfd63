"""Make .tflite files, and ask LiteRT what they give."""
