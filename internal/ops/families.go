package ops

// families lists every definition. A new family is one more line here.
func families() [][]Def {
	return [][]Def{
		basicDefs(),
		unaryDefs(),
		binaryDefs(),
		comparisonDefs(),
		castDefs(),
		shapeDefs(),
		rangeDefs(),
		rearrangeDefs(),
		padDefs(),
		concatDefs(),
		sliceDefs(),
		gatherDefs(),
		reduceDefs(),
		matMulDefs(),
		einsumDefs(),
		softmaxDefs(),
		convDefs(),
		poolDefs(),
		quantizeDefs(),
		quantizedDefs(),
		imageDefs(),
		nmsDefs(),
		fourierDefs(),
		audioDefs(),
		fakeQuantDefs(),
		variableDefs(),
		customDefs(),
		branchDefs(),
		loopDefs(),
	}
}
