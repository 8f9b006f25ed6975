package main

import (
	"reflect"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoimpl"
)

// The order of benches/workload is these structs in Avro and JSON.
type (
	order struct {
		OrderID    string   `avro:"order_id" json:"order_id"`
		CreatedAt  int64    `avro:"created_at" json:"created_at"`
		Status     string   `avro:"status" json:"status"`
		Customer   customer `avro:"customer" json:"customer"`
		CardNumber string   `avro:"card_number" json:"card_number"`
		Items      []item   `avro:"items" json:"items"`
		TotalCents int64    `avro:"total_cents" json:"total_cents"`
		Currency   string   `avro:"currency" json:"currency"`
		Note       string   `avro:"note" json:"note"`
	}
	customer struct {
		ID      int64   `avro:"id" json:"id"`
		Name    string  `avro:"name" json:"name"`
		Email   string  `avro:"email" json:"email"`
		Phone   *string `avro:"phone" json:"phone"`
		Country string  `avro:"country" json:"country"`
	}
	item struct {
		SKU        string `avro:"sku" json:"sku"`
		Quantity   int32  `avro:"quantity" json:"quantity"`
		PriceCents int64  `avro:"price_cents" json:"price_cents"`
	}
)

// In Protobuf it has the layout that protoc-gen-go gives, so that the library uses the tables of
// generated code, which are much quicker than a dynamic message.
type (
	protoOrder struct {
		state         protoimpl.MessageState
		sizeCache     protoimpl.SizeCache
		unknownFields protoimpl.UnknownFields

		OrderID    string         `protobuf:"bytes,1"`
		CreatedAt  int64          `protobuf:"varint,2"`
		Status     int32          `protobuf:"varint,3"`
		Customer   *protoCustomer `protobuf:"bytes,4"`
		CardNumber string         `protobuf:"bytes,5"`
		Items      []*protoItem   `protobuf:"bytes,6"`
		TotalCents int64          `protobuf:"varint,7"`
		Currency   string         `protobuf:"bytes,8"`
		Note       string         `protobuf:"bytes,9"`
	}
	protoCustomer struct {
		state         protoimpl.MessageState
		sizeCache     protoimpl.SizeCache
		unknownFields protoimpl.UnknownFields

		ID      int64   `protobuf:"varint,1"`
		Name    string  `protobuf:"bytes,2"`
		Email   string  `protobuf:"bytes,3"`
		Phone   *string `protobuf:"bytes,4"`
		Country string  `protobuf:"bytes,5"`
	}
	protoItem struct {
		state         protoimpl.MessageState
		sizeCache     protoimpl.SizeCache
		unknownFields protoimpl.UnknownFields

		SKU        string `protobuf:"bytes,1"`
		Quantity   int32  `protobuf:"varint,2"`
		PriceCents int64  `protobuf:"varint,3"`
	}
)

var orderInfo, customerInfo, itemInfo *protoimpl.MessageInfo

// Generated code embeds its descriptor, but this takes the registry's, to need no generator.
func protoOrderType(descriptor protoreflect.MessageDescriptor) protoreflect.MessageType {
	fields := descriptor.Fields()
	orderInfo = messageInfo[protoOrder](descriptor)
	customerInfo = messageInfo[protoCustomer](fields.ByName("customer").Message())
	itemInfo = messageInfo[protoItem](fields.ByName("items").Message())
	return orderInfo
}

func messageInfo[T any](descriptor protoreflect.MessageDescriptor) *protoimpl.MessageInfo {
	return &protoimpl.MessageInfo{GoReflectType: reflect.TypeFor[*T](), Desc: descriptor}
}

func (m *protoOrder) ProtoReflect() protoreflect.Message    { return reflection(m, orderInfo) }
func (m *protoCustomer) ProtoReflect() protoreflect.Message { return reflection(m, customerInfo) }
func (m *protoItem) ProtoReflect() protoreflect.Message     { return reflection(m, itemInfo) }

func reflection[T any](message *T, info *protoimpl.MessageInfo) protoreflect.Message {
	if message == nil {
		return info.MessageOf(message)
	}
	state := protoimpl.X.MessageStateOf(protoimpl.Pointer(message))
	if state.LoadMessageInfo() == nil {
		state.StoreMessageInfo(info)
	}
	return state
}
