package ops

// families lists every definition. A new family is one more line here.
func families() [][]Def {
	return [][]Def{
		basicDefs(),
		variableDefs(),
		customDefs(),
		branchDefs(),
		loopDefs(),
	}
}
