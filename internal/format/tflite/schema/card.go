package schema

// CardName names the metadata that holds a Card.
const CardName = "TFLITE_METADATA"

// A Card is what a model's publisher says of it, in a flatbuffer of its own.
type Card struct {
	Name, Description, Version, Author, License string
	Inputs                                      []InputCard // Those of the first subgraph, in its order.
}

// An InputCard says that an input wants (value − Mean) / Std, if it has those.
type InputCard struct{ Mean, Std []float32 }

// The slots of a card's tables.
const (
	cardName, cardDescription, cardVersion, cardSubgraphs, cardAuthor, cardLicense = 0, 1, 2, 3, 4, 5

	cardSubgraphInputs, cardTensorSteps, cardStepOptions, cardMean, cardStd = 2, 4, 0, 0, 1
)

// normalizationStep is the tag of the processing step that has a mean and a deviation.
const normalizationStep = 1

// DecodeCard reads the metadata named CardName. An error means that it is damaged.
func DecodeCard(data []byte) (Card, error) {
	root := newReader(data).tableAt(0)
	card := Card{
		Name: root.text(cardName), Description: root.text(cardDescription), Version: root.text(cardVersion),
		Author: root.text(cardAuthor), License: root.text(cardLicense),
	}
	if inputs := tables(root, cardSubgraphs, func(t table) []InputCard { return tables(t, cardSubgraphInputs, decodeInputCard) }); len(inputs) > 0 {
		card.Inputs = inputs[0]
	}
	return card, root.err
}

func decodeInputCard(t table) InputCard {
	for _, step := range tables(t, cardTensorSteps, func(t table) table { return t }) {
		if step.int8(cardStepOptions) == normalizationStep {
			options := step.table(cardStepOptions + 1)
			return InputCard{options.floats(cardMean), options.floats(cardStd)}
		}
	}
	return InputCard{}
}
