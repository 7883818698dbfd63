package translate

// families lists every translation. A new family is one more line here.
func families() []Table {
	return []Table{
		basicOps(),
		variableOps(),
		fileOps(),
	}
}
