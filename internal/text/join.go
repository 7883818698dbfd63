package text

// JoinedSize returns the length of parts once they are joined.
func JoinedSize(parts []string, separator string) int {
	size := max(len(parts)-1, 0) * len(separator)
	for _, part := range parts {
		size += len(part)
	}
	return size
}

// AppendJoined appends parts, with a separator between each two.
func AppendJoined(buffer []byte, parts []string, separator string) []byte {
	for i, part := range parts {
		if i > 0 {
			buffer = append(buffer, separator...)
		}
		buffer = append(buffer, part...)
	}
	return buffer
}
